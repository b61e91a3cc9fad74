"""Which way up a photo goes, of all that its format, EXIF, XMP and maker note may say."""

from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from tagger.media.directory import Directory
from tagger.media.formats.encoded import EncodedImage
from tagger.xmp.user_metadata import UserMetadata

_SHOT_INFO, _CAMERA_INFO, _FOCUS_INFO = 0x04, 0x0D, (0x12, 0x26)
_AUTO_ROTATE = 27
# Where a PowerShot's camera info has the angle, by how many numbers it holds.
_ANGLE_AT = dict.fromkeys((138, 148), 23) | dict.fromkeys((156, 162, 167, 171, 264), 24)
_BY_QUARTER_TURNS_RIGHT: dict[float, int] = {1: 6, 2: 3, 3: 8}


def photo_orientation(image: EncodedImage, xmp: UserMetadata, sidecar: UserMetadata | None) -> int:
    exif = Directory(image.embedded.exif or b"")
    in_exif = int(number) if (number := exif.number(Tag.Orientation)) in range(1, 9) else None
    is_portrait = image.size[0] < image.size[1]

    def in_xmp(packet: UserMetadata | None) -> int | None:
        """Unless a program has since turned the pixels themselves."""
        return packet.orientation if packet and packet.is_portrait in (None, is_portrait) else None

    if (in_sidecar := in_xmp(sidecar)) and in_sidecar != in_exif:  # else it is a mere copy
        return in_sidecar
    stated = image.orientation or in_exif or in_xmp(xmp) or 1
    if stated == 1 and not image.orientation:
        return _in_canon_note(exif, image.size) or 1
    return stated


def _in_canon_note(exif: Directory, size: tuple[int, int]) -> int | None:
    """Programs that turn the pixels leave the note as it is, so it counts only in an original."""
    if not exif.raw(Tag.Make).startswith(b"Canon") or Tag.Software in exif:
        return None
    details = exif.inner(IFD.Exif)
    note = details.inner(Tag.MakerNote)
    was_landscape = details.number(Tag.ExifImageWidth) > details.number(Tag.ExifImageHeight)
    # The focus info is that of a sensor, which is never upright.
    if size[0] < size[1] and (was_landscape or any(map(note.numbers, _FOCUS_INFO))):
        return None
    camera, shot = note.numbers(_CAMERA_INFO), note.numbers(_SHOT_INFO)
    if (at := _ANGLE_AT.get(len(camera))) and (angle := camera[at]):
        angle -= 2**32 * (angle >= 2**31)  # it has a sign, though its type says not
        return _BY_QUARTER_TURNS_RIGHT.get(angle // 90 % 4)
    return _BY_QUARTER_TURNS_RIGHT.get(shot[_AUTO_ROTATE]) if len(shot) > _AUTO_ROTATE else None

"""Draws chats, invoices, tickets and notes that mention a thing without showing it.

SigLIP reads, so it takes a chat about a dog for a dog. These teach the matcher the difference.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import matplotlib
from PIL import Image, ImageDraw, ImageFilter, ImageFont

KINDS = {
    "chat": ("screenshot", "chat", "text message", "message", "conversation", "chat screenshot"),
    "invoice": ("invoice", "receipt", "bill", "document", "paperwork"),
    "ticket": ("ticket", "voucher", "coupon", "admission ticket"),
    "note": ("note", "list", "document", "letter", "text", "page"),
}
"""What one would type to find each kind."""
_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral")
_LINES = {
    "chat": """Did you see the {}?|{} tomorrow at 10?|ok|Yes! I love {}|What about the {}|Thanks|
        on my way|Can't wait for {}|haha|Send me a photo of the {}|See you there|{}!!""",
    "invoice": """1 x {}      24.90|{} deposit      120.00|Delivery      4.50|Tax      19%|
        Total      149.40|Order no. 20417|Paid by card|{} service|Thank you|Due in 14 days""",
    "ticket": """Admit one|Row 12  Seat 7|{} day pass|Valid 14 June|No refunds|Gate B|EUR 18.00|
        Entry: {}|No. 004178""",
    "note": """Remember the {}|Call back on Monday|{} for the weekend|Ask about {}|To do|
        Dear parents, this week is all about {}.|Please reply by Friday|Notes on {}""",
}


@dataclass(frozen=True)
class Document:
    path: Path
    kind: str
    mentions: str


def draw_documents(subjects: Sequence[str], folder: Path) -> list[Document]:
    folder.mkdir(exist_ok=True)
    documents = []
    for number, subject in enumerate(subjects):
        kind = list(KINDS)[number % len(KINDS)]
        documents.append(Document(folder / f"{number}.jpg", kind, subject))
        _draw(kind, subject, Random(number)).save(documents[-1].path, quality=85)
    return documents


def _draw(kind: str, subject: str, random: Random) -> Image.Image:
    def colour(low: int, high: int) -> tuple[int, ...]:
        return tuple(random.randint(low, high) for _ in range(3))

    width, height = {"chat": (360, 720), "ticket": (640, 300)}.get(kind, (460, 640))
    is_dark = kind in ("chat", "note") and random.random() < 0.3
    paper = colour(10, 35) if is_dark else colour(170 if kind == "ticket" else 238, 255)
    ink = colour(220, 255) if is_dark else colour(0, 50)
    page = Image.new("RGB", (width, height), paper)
    pen, size = ImageDraw.Draw(page), random.randint(15, 30)
    face = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{random.choice(_FONTS)}.ttf")
    title = random.choice([subject.title(), f"{kind} {subject}".upper(), kind.title()])
    if has_bar := random.random() < 0.5:
        pen.rectangle((0, 0, width, 3 * size), colour(20, 160))
    pen.text((20, size), title, "white" if has_bar else ink, ImageFont.truetype(face, size * 1.4))

    font, top = ImageFont.truetype(face, size), 4 * size
    lines = [it.strip().format(subject) for it in _LINES[kind].split("|")]
    bubbles = [colour(40, 90) if is_dark else colour(170, 235) for _ in range(2)]
    for line in [lines[0], *random.sample(lines[1:], random.randint(3, len(lines) - 1))]:
        line = textwrap.fill(line, int(width * (1.2 if kind == "chat" else 1.6) / size))
        _, _, right, bottom = pen.multiline_textbbox((0, 0), line, font)
        side = random.randrange(2) if kind == "chat" else 0
        left = width - right - 24 if side else 24
        if kind == "chat":
            bubble = left - 10, top - 8, left + right + 10, top + bottom + 10
            pen.rounded_rectangle(bubble, 14, bubbles[side])
        elif kind == "invoice":
            pen.line((20, top - 4, width - 20, top - 4), colour(150, 240))
        pen.multiline_text((left, top), line, ink, font)
        top += bottom + (28 if kind == "chat" else size // 2)
    for left in range(width - 170, width - 20, 5) if kind == "ticket" else ():
        pen.rectangle((left, height - 90, left + random.randint(0, 3), height - 20), ink)
    if kind != "chat" and random.random() < 0.4:  # As if photographed on a table.
        page = page.rotate(random.gauss(0, 6), Image.BICUBIC, True, fillcolor=colour(50, 170))
        return page.filter(ImageFilter.GaussianBlur(random.random()))
    return page

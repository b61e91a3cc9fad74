"""Colour labels, which each app numbers or names in its own way."""

LABEL_COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "gray", "black", "white")
DIGIKAM_COLOURS = dict(zip("123456789", LABEL_COLOURS, strict=True))
DARKTABLE_COLOURS = dict(zip("01234", ("red", "yellow", "green", "blue", "purple"), strict=True))

# Lightroom writes a label in its own language, and Bridge by its meaning.
_OTHER_NAMES = {
    "red": "select rot rouge rojo rosso rood vermelho röd",
    "yellow": "second gelb jaune amarillo giallo geel amarelo gul",
    "green": "approved grün vert verde groen grön",
    "blue": "review blau bleu azul blu blauw blå",
    "purple": "to_do magenta lila violett violet púrpura morado viola paars roxo",
    "gray": "grey",
}
_COLOURS = {
    it.replace("_", " "): name for name, all_ in _OTHER_NAMES.items() for it in all_.split()
}


def label_name(text: str) -> str:
    """The English colour, or a label of the user's own in lower case."""
    text = " ".join(text.lower().replace("_", " ").split())
    return _COLOURS.get(text, text)

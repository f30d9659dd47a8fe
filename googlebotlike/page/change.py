"""Whether two versions of a text differ in anything that matters."""


def material_change(old_title: str, old_text: str, new_title: str, new_text: str) -> str | None:
    if old_title != new_title:
        return "the title changed"
    return "the text changed" if old_text != new_text else None


def same_content(title_a: str, text_a: str, title_b: str, text_b: str) -> bool:
    return bool(text_a) and material_change(title_a, text_a, title_b, text_b) is None

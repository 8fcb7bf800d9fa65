"""What Word's styles say about numbering, hiding and raising text."""

from lexray.readers.docx_package import W, first, is_on, setting
from lexray.readers.xml_tree import Element

_MAX_ANCESTORS = 50


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall(f"{W}style")
        self._styles = {style.get(f"{W}styleId"): style for style in styles}
        self._found: dict[tuple[str | None, str], str | None] = {}
        self.default = next(
            (
                style.get(f"{W}styleId")
                for style in styles
                if style.get(f"{W}type") == "paragraph" and is_on(style.get(f"{W}default"))
            ),
            None,
        )

    def get(self, style: str | None, path: str) -> str | None:
        """A setting such as `rPr/vanish`, from this style or the nearest that it is based on."""
        if (style, path) not in self._found:
            self._found[style, path] = self._inherited(style, path)
        return self._found[style, path]

    def _inherited(self, style: str | None, path: str) -> str | None:
        *parents, name = path.split("/")
        # Bounded, because a damaged file's styles can be based on each other.
        for _ in range(_MAX_ANCESTORS):
            if style is None or style not in self._styles:
                break
            element: Element | None = self._styles[style]
            for parent in parents:
                element = None if element is None else first(element, parent)
            if (value := setting(element, name)) is not None:
                return value
            style = setting(self._styles[style], "basedOn")
        return None

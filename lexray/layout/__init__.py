"""From the lines of a page to paragraphs: page furniture, footnotes, wrapping and hyphens."""

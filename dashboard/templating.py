"""Django's templates, with the controls that turn text around shown and not obeyed.

In an agent's text, one could disguise a file name or reverse the rest of a sentence. CSS cannot contain them, since
U+2069 ends an element's isolation.
"""

import re
from typing import Any

from django.template.backends import django
from django.utils.safestring import SafeString

_TURNS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
# Attributes and text areas are sent back, so they must stay exact. A <pre> is copied, and has no neighbours to turn.
_KEPT_OR_TURN = re.compile(rf'(<(pre|textarea)\b.*?</\2>|<(?:[^">]+|"[^"]*")*+>)|[{_TURNS}]', re.DOTALL)


def upright(html: SafeString) -> SafeString:
    if not any(turn in html for turn in _TURNS):  # much quicker than the pattern
        return html
    return SafeString(_KEPT_OR_TURN.sub(lambda found: found[1] or "\ufffd", html))


class Template(django.Template):
    def render(self, context: Any = None, request: Any = None) -> SafeString:
        return upright(super().render(context, request))


class Templates(django.DjangoTemplates):
    def get_template(self, template_name: str) -> Template:
        return Template(super().get_template(template_name).template, self)

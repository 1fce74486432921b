"""Django's templates, with Unicode's bidirectional control characters replaced by a visible mark.

In an agent's text, one could disguise a file name or reverse the rest of a sentence. CSS cannot contain them, since
U+2069 ends an element's isolation.
"""

import re
from typing import Any

from django.template.backends import django
from django.utils.safestring import SafeString

_BIDI_CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
# Attributes and text areas are sent back, so they must stay exact. A <pre> is copied, and affects no text beside it.
_MARKUP_OR_CONTROL = re.compile(rf'(<(pre|textarea)\b.*?</\2>|<(?:[^">]+|"[^"]*")*+>)|[{_BIDI_CONTROLS}]', re.DOTALL)


def replace_bidi_controls(html: SafeString) -> SafeString:
    if not any(control in html for control in _BIDI_CONTROLS):  # much quicker than the pattern
        return html
    return SafeString(_MARKUP_OR_CONTROL.sub(lambda found: found[1] or "\ufffd", html))


class Template(django.Template):
    def render(self, context: Any = None, request: Any = None) -> SafeString:
        return replace_bidi_controls(super().render(context, request))


class Templates(django.DjangoTemplates):
    def get_template(self, template_name: str) -> Template:
        return Template(super().get_template(template_name).template, self)

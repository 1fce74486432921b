"""Words for what cancels cost."""

from django import template

from dashboard.views.spend import words

register = template.Library()

register.simple_tag(words.between, name="between")

"""Side effects: the ledger, undoing or accepting what a task left, and the actions that undo."""

from django.urls import path

from dashboard.views.effects import actions, ledger, settle

urlpatterns = [
    path("effects", ledger.page, name="effects"),
    path("effects/undo", settle.undo, name="undo-effect"),
    path("effects/accept", settle.accept_all, name="accept-effects"),
    path("effects/actions", actions.page, name="actions"),
    path("effects/actions/set", actions.set_action, name="set-action"),
    path("effects/actions/remove", actions.remove_action, name="remove-action"),
    *actions.DOWNLOADS,
]

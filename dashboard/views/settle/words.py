"""The words for decisions."""

from dashboard.wording import Label
from tasks.rules import effects, policy, review

POLICIES = {
    "keep": Label("Keep", "neutral", "", "Whole artifacts may be used. Nothing is billed."),
    "bill": Label("Bill", "neutral", "", "Whole artifacts may be used, and spend up to the last of them is billable."),
    "discard": Label(
        "Discard", "bad", "", "Artifacts and what it said are marked not to be used. Nothing is deleted or billed."
    ),
}
USES = {
    "discarded": Label("Discarded: do not use", "bad", "rejected"),
    "safe": Label("Marked safe", "good", "completed"),
    "usable": Label("Usable", "good", "completed"),
    "undecided": Label("Undecided", "warn", "unknown"),
    "unfinished": Label("Not whole", "neutral", "cut"),
}
STANDINGS = {
    "open": Label("To review", "warn", "review"),
    "reopened": Label("Reopened", "bad", "review", "The evidence has grown since it was reviewed."),
    "redo": Label("To redo", "warn", "resume"),
    "safe": Label("Safe", "good", "completed"),
    "discarded": Label("Discarded", "neutral", "rejected"),
    "redone": Label("Redone", "good", "resume"),
    "cleared": Label("Cleared", "good", "completed", "It rests only on artifacts that are marked safe."),
}
SAFETY = {
    True: Label("Safe to build on", "good", "completed"),
    False: Label("Not safe to build on", "bad", "warning"),
    None: Label("Safety not known", "neutral", "unknown"),
}

POLICY_CHOICES = {name: f"{label.text}. {label.meaning}" for name, label in POLICIES.items()}
# For each kind of decision: its dialog's title, and its choices.
QUESTIONS = {
    effects.ACCEPT_EFFECT: (
        "Accept this effect?",
        {"accepted": "Accepted. It stays as it is, and an undo that was already sent is not called back.", "": "Open."},
    ),
    policy.TASK_POLICY: ("Set this task's policy", POLICY_CHOICES | {"": "Follow the policy of its type."}),
    policy.ARTIFACT_POLICY: ("Set this artifact's policy", POLICY_CHOICES | {"": "Follow the task's policy."}),
    policy.ARTIFACT_SAFE: (
        "Is this artifact safe to use?",
        {"safe": "Safe. Warnings that rest only on safe artifacts are cleared.", "": "Not vouched for."},
    ),
    review.REVIEW: (
        "Review this warning",
        {
            "safe": "Safe. Its result stands. Tasks built on it keep their own warnings.",
            "redo": "To redo. It stays open until it has been done again.",
            "discarded": "Discarded. Its result is not to be used, and all that rests on it opens again.",
            "": "Not reviewed.",
        },
    ),
    review.ACKNOWLEDGE: (
        "Acknowledge this check",
        {"acknowledged": "Acknowledged. It opens again if more evidence comes.", "": "Open."},
    ),
}

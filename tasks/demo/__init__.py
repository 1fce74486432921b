"""The example agents behind `demo`. Only `launch` runs in the dashboard's process and knows Django."""

AGENTS = (
    "translator",
    "summarizer",
    "publisher",
    "indexer",
    "researcher",
    "orchestrator",
    "booking",
    "copywriter",
    "proofreader",
    "investigator",
    "scout",
)

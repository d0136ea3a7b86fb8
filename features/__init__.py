"""What is built on the log. Each folder is one feature, or what several share. `watchline.plugins` loads them."""

FEATURES = (
    "kfm",
    "review",
    "claims",
    "editions",
    "llm",
    "semantic",
)

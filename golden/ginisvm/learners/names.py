"""The learners that the commands offer. Nothing heavy is imported here."""

LEARNERS = ("gini",)

"""The learners that the commands offer. Nothing heavy is imported here."""

LEARNERS = ("gini", "klr", "crammer-singer", "svm", "one-vs-one", "one-vs-rest", "ecoc")
"""The last three combine soft-margin SVMs; "svm" does so one-vs-one, as LIBSVM does."""

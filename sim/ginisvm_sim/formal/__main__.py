"""`make formal`: checks each subject whose title has one of the words given, or else all."""

import os
import sys
from collections.abc import Sequence

from ginisvm.support.errors import CheckError

from .proofs import all_subjects


def main(words: Sequence[str] = ()) -> int:
    subjects = [
        s for s in all_subjects() if any(w.lower() in s.title.lower() for w in words or [""])
    ]
    if not subjects:
        print(f"error: no subject's title has {' or '.join(map(repr, words))}", file=sys.stderr)
        return 2
    try:
        for subject in subjects:
            print(subject.title, flush=True)
            before = sum(os.times()[:4])  # with the solvers' processes
            for line in subject.check():
                print(f"  {line}", flush=True)
            print(f"  {sum(os.times()[:4]) - before:.0f} CPU s", flush=True)
    except CheckError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""A time limit for the workers that run native code, in which a loop may never end."""

import signal

MOST_SECONDS = 60


def within(seconds, function, *arguments):
    """The result of the call. If it takes too long, the alarm ends this process, so its parent sees a crash."""
    signal.alarm(seconds)
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)

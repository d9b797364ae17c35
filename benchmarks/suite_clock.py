"""Processor time, with that of the programs that have been run."""

from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage


def cpu_seconds():
    return sum(k.ru_utime + k.ru_stime for k in map(getrusage, (RUSAGE_SELF, RUSAGE_CHILDREN)))

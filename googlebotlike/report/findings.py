"""What the checks found in one crawler's URLs, and which of them could not be done."""

from collections import defaultdict


class Findings:
    def __init__(self) -> None:
        # By kind, then by URL: what is wrong with it.
        self.found: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self.not_run: dict[str, str] = {}  # by kind: why
        self.partial: dict[str, str] = {}  # by kind: what it left out
        self.remarks: dict[str, str] = {}
        # By kind, then by URL: the fetches wasted, where these are not the URL's own.
        self.waste: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self.rank: dict[str, dict[int, int]] = {}  # by kind, then by URL: what orders them, if not weight
        self.hops: dict[int, list[str]] = {}  # of each redirect chain
        self.chain_waste = 0  # chains may share hops, so this is not the sum over the chains

    def add(self, kind: str, number: int, detail: str) -> None:
        faults = self.found[kind]
        faults[number] = f"{faults[number]}; {detail}" if number in faults else detail

    def ran(self, kind: str) -> bool:
        return kind not in self.not_run

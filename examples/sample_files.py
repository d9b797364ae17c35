"""Write the made-up files that the manual's examples name, into the current folder.

python examples/sample_files.py

A file that is already there stays as it is.
"""

import csv
import io
from itertools import product
from pathlib import Path

import numpy as np

# How each fault moves a pump's temperature, vibration, pressure and current.
STATES = {"sound": (0, 0, 0, 0), "worn": (7, 1.6, -0.1, 0.4), "blocked": (5, 0.3, 0.9, 1.5)}
SITES = {"north": -4, "south": 5, "harbour": 0}
INTENTS = {
    "timer": (
        ["set a timer for", "start a countdown of", "wake me in", "ring a bell after", "give me"],
        ["five minutes", "an hour", "ninety seconds", "half an hour", "two hours", "a minute"],
    ),
    "music": (
        ["play", "put on", "I want to hear", "let us listen to", "shuffle"],
        ["some jazz", "the new album", "a piano piece", "my playlist", "a quiet song", "the blues"],
    ),
    "lights": (
        ["switch on the lamp in", "dim", "brighten", "turn off the lights in", "light up"],
        ["the kitchen", "the hall", "my bedroom", "the garage", "the garden", "the cellar"],
    ),
}
NEW_INTENTS = {
    "weather": (
        ["will it rain", "how cold is it", "what is the forecast", "is snow coming"],
        ["today", "this evening", "on Sunday"],
    )
}


def pumps(count, seed):
    """Readings with an identifier, a category and gaps, of states that overlap a little."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        state, site = random.choice(list(STATES), p=(0.6, 0.25, 0.15)), random.choice(list(SITES))
        rpm = random.uniform(1200, 1800)
        usual = np.array([60 + SITES[site], rpm / 700, rpm / 400, rpm / 150])
        temp, vibration, pressure, current = random.normal(
            usual + STATES[state], (3, 0.5, 0.3, 0.6)
        )
        rows.append(
            {
                "reading": f"R{seed}-{number:04}",
                "site": site,
                "rpm": round(rpm),
                "temp": round(temp, 1),
                "vibration": round(vibration, 2),
                "pressure": "" if random.random() < 0.05 else round(pressure, 2),
                "current": round(current, 2),
                "state": state,
            }
        )
    return rows


def today():
    """Readings without their state, the last two of which no model has grounds to answer."""
    rows = pumps(20, seed=2)
    for row in rows:
        del row["state"]
    rows[-2]["temp"], rows[-1]["site"] = 412.0, "east"
    return rows


def requests(intents):
    return [
        {"text": " ".join(words), "label": label}
        for label, parts in intents.items()
        for words in product(*parts)
    ]


def table(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def main():
    files = {
        "sensors.csv": table(pumps(2000, seed=0)),
        "labelled.csv": table(pumps(2000, seed=1)),
        "today.csv": table(today()),
        "intents.csv": table(requests(INTENTS)),
        "new-intent.csv": table(requests(NEW_INTENTS)),
        "questions.txt": "play something loud\nis it sunny out\n",
    }
    for name, text in files.items():
        if Path(name).exists():
            print(f"Kept {name}, which was already there")
        else:
            Path(name).write_text(text)
            print(f"Wrote {name}")


if __name__ == "__main__":
    main()

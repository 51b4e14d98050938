import re

MOVE = re.compile(r"(north|south|east|west) ([0-9]{1,3})")
HEADINGS = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}


class Rover:
    def __init__(self, start):
        self.start = start
        self.x, self.y = start

    def step(self, command):
        if command in ("reset", "restart"):
            self.x, self.y = self.start
        elif match := MOVE.fullmatch(command):
            dx, dy = HEADINGS[match[1]]
            self.x += dx * int(match[2])
            self.y += dy * int(match[2])
        else:
            return False
        return True


def reward(data_source, solution_str, ground_truth, extra_info=None):
    _, found, plan = solution_str.rpartition("Moves:")
    if not found:
        return 0.0
    rover = Rover(extra_info["start"])
    for command in plan.lower().split(";"):
        if not rover.step(command.strip()):
            return 0.0
    return 1.0 if (rover.x, rover.y) == (0, 0) else 0.0

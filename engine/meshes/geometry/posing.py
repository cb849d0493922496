"""Synthetic people in any pose, by linear blend skinning. They have the vertices and faces of the shipped bodies.

A person stands with z up and faces −y, so +x is to their left. Lengths are in metres and angles in degrees.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from engine.home import app_folder
from engine.meshes.geometry.mesh import Mesh
from engine.meshes.geometry.operators import unit

# The first ten are the subjects of the shipped bodies, and are split as those are.
TRAINING_PEOPLE = (*range(7), *range(10, 65))
VALIDATION_PEOPLE = (7, *range(65, 70))
TEST_PEOPLE = (8, 9)

X, Y, Z = np.eye(3)
_SWELLING = ("spine", "upper", "lower", "foot", "toe3-1", "finger3", "head", "eye")  # as by hair, clothes or shoes


class Arm(NamedTuple):
    lift: float = 40  # from hanging down (0) to overhead (180)
    heading: float = 0  # of the lift: 0 is sideways, 90 forwards, and more crosses the chest
    twist: float = 0  # of the upper arm. Positive brings a bent forearm towards the belly
    elbow: float = 20
    roll: float = 0  # of the forearm
    wrist: tuple[float, float] = (0, 0)  # towards the palm, and towards the thumb
    fist: float = 0  # at each joint of the fingers


class Leg(NamedTuple):
    lift: float = 0  # forwards
    spread: float = 0
    twist: float = 0  # outwards
    knee: float = 0
    ankle: float = 0  # toes down


class Pose(NamedTuple):
    arms: tuple[Arm, Arm] = (Arm(), Arm())  # left, right
    legs: tuple[Leg, Leg] = (Leg(), Leg())
    spine: tuple[float, float, float] = (0, 0, 0)  # forwards, to the left, and turned to the left
    neck: tuple[float, float, float] = (0, 0, 0)


class Person(NamedTuple):
    vertices: np.ndarray  # at rest
    joints: np.ndarray  # [bones, 3]


class _Rig(NamedTuple):
    people: list[Person]
    faces: np.ndarray
    bones: list[str]
    parents: np.ndarray
    skin: csr_array  # [vertices, bones]


def person(number: int) -> Person:
    return _rig().people[number]


def random_person(random: RandomState) -> Person:
    """A blend of two of the training people, which may go a little beyond either, with some parts swollen or shrunk."""
    first, second = (person(number) for number in random.choice(TRAINING_PEOPLE, 2))
    share = random.uniform(-0.3, 0.5)
    points = np.vstack(first) + share * (np.vstack(second) - np.vstack(first))
    centres = [len(first.vertices) + bone for bone, name in enumerate(_rig().bones) if name.startswith(_SWELLING)]
    for centre in random.choice(centres, random.randint(9)):
        offsets, radius = points - points[centre], random.uniform(0.08, 0.22)
        nearness = np.exp(-np.square(offsets / radius).sum(axis=1, keepdims=True))
        points = points + random.uniform(-0.35, 0.45, 3) * nearness * offsets
    return Person(*np.split(points, [len(first.vertices)]))


def random_pose(random: RandomState) -> Pose:
    """Anywhere in the joints' ranges, but more often near standing. Nothing keeps limbs from meeting."""

    def near(usual: float, low: float, high: float, reach: float) -> float:
        return usual + reach * (random.uniform(low, high) - usual)

    def arm() -> Arm:
        lift = random.uniform(5, 30) if random.rand() < 0.25 else random.uniform(10, 175)
        heading = random.uniform(-60 if lift < 60 else -15, 115)
        elbow = random.uniform(0, 30) if random.rand() < 0.4 else random.uniform(0, 140)
        wrist = (random.normal(0, 20), random.normal(0, 10))
        return Arm(
            lift, heading, random.uniform(-80, 100), elbow, random.uniform(-60, 80), wrist, random.uniform(-5, 75)
        )

    def leg(reach: float) -> Leg:
        lift, spread = near(0, -35, 125, reach), near(random.uniform(-8, 6), -12, 45, reach)
        return Leg(lift, spread, random.normal(8, 15), near(0, 0, 145, reach), near(0, -20, 45, reach))

    arms = (left := arm(), left if random.rand() < 0.2 else arm())
    reaches = random.choice([0.1, 0.4, 1.0], 3, p=[0.35, 0.25, 0.4])
    legs = (first := leg(reaches[0]), first if random.rand() < 0.25 else leg(reaches[1]))
    spine = (near(0, -30, 75, reaches[2]), near(0, -35, 35, reaches[2]), near(0, -50, 50, reaches[2]))
    return Pose(arms, legs, spine, (random.normal(0, 18), random.normal(0, 10), random.normal(0, 25)))


def posed(body: Person, pose: Pose) -> Mesh:
    rig = _rig()
    joints = dict(zip(rig.bones, body.joints, strict=True))
    turns = {f"spine0{k}": _turn(np.array(pose.spine) / 5) for k in range(1, 6)}
    turns |= dict.fromkeys(("neck01", "neck02", "neck03", "head"), _turn(np.array(pose.neck) / 4))
    for side, mirror, arm, leg in zip("LR", (np.eye(3), np.diag([-1, 1, 1])), pose.arms, pose.legs, strict=True):
        as_left = {name[:-2]: mirror @ joint for name, joint in joints.items() if name.endswith(f".{side}")}
        limbs = _arm_turns(as_left, arm) | _leg_turns(leg)
        turns |= {f"{name}.{side}": mirror @ turn @ mirror for name, turn in limbs.items()}
    moves = np.tile(np.eye(4), (len(rig.bones) + 1, 1, 1))  # the last is the root's parent
    for bone, (name, parent) in enumerate(zip(rig.bones, rig.parents, strict=True)):
        turn = turns.get(name, np.eye(3))
        moves[bone, :3] = np.column_stack([turn, joints[name] - turn @ joints[name]])
        moves[bone] = moves[parent] @ moves[bone]
    blended = (rig.skin @ moves[:-1, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    return Mesh(np.einsum("vij,vj->vi", blended[:, :, :3], body.vertices) + blended[:, :, 3], rig.faces)


def _arm_turns(joints: dict[str, np.ndarray], arm: Arm) -> dict[str, np.ndarray]:
    """Each bone's turn about its joint, in the axes of the rest pose, for a left arm."""
    upper, lower = unit(joints["lowerarm01"] - joints["upperarm01"]), unit(joints["wrist"] - joints["lowerarm01"])
    hinge, knuckles = unit(np.cross(upper, lower)), unit(joints["finger2-1"] - joints["finger5-1"])
    outwards = _turn(-arm.heading * Z) @ X
    aim = _turn(arm.lift * np.cross(-Z, outwards)) @ -Z
    shrug = _turn(max(arm.lift - 60, 0) / 8 * np.cross(-Z, unit(outwards + X)))
    swing = Rotation.align_vectors(shrug.T @ shrug.T @ aim, upper)[0].as_matrix()
    turns = {
        "clavicle": shrug,
        "shoulder01": shrug,
        "upperarm01": swing @ _turn(arm.twist / 2 * upper),
        "upperarm02": _turn(arm.twist / 2 * upper),
        "lowerarm01": _turn((arm.elbow - np.degrees(np.arccos(upper @ lower))) * hinge),
        "lowerarm02": _turn(arm.roll / 2 * lower),
        "wrist": _turn(arm.roll / 2 * lower)
        @ _turn(-arm.wrist[0] * knuckles + arm.wrist[1] * np.cross(lower, knuckles)),
    }
    return turns | {f"finger{finger}-{k}": _turn(-arm.fist * knuckles) for finger in range(2, 6) for k in (1, 2, 3)}


def _leg_turns(leg: Leg) -> dict[str, np.ndarray]:
    return {
        "upperleg01": _turn(-leg.lift * X) @ _turn(-leg.spread * Y) @ _turn(leg.twist / 2 * Z),
        "upperleg02": _turn(leg.twist / 2 * Z),
        "lowerleg01": _turn(leg.knee * X),
        "foot": _turn(leg.ankle * X),
    }


def _turn(axis_times_angle: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(axis_times_angle, degrees=True).as_matrix()


@cache
def _rig() -> _Rig:
    folder = app_folder() / "assets" / "bodies"
    with np.load(folder / "anny_rig.npz") as rig, np.load(folder / "anny_bodies_6890.npz") as bodies:
        vertices = rig["vertices"].cumsum(axis=2).transpose(0, 2, 1) * rig["unit"]
        weights, bones = rig["skin_weights"].astype(float), rig["bones"].tolist()
        rows = np.arange(len(weights)).repeat(weights.shape[1])
        shares = (weights / weights.sum(axis=1, keepdims=True)).ravel()
        skin = csr_array((shares, (rows, rig["skin_bones"].ravel())), (len(weights), len(bones)))
        people = list(map(Person, vertices, rig["joints"].astype(float)))
        return _Rig(people, bodies["faces"], bones, rig["parents"], skin)

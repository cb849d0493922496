"""Poses for scoring, which are far from the ten of the shipped bodies. In each, a limb touches another or the trunk."""

from engine.meshes.geometry.posing import Arm, Leg, Pose

_TOGETHER = Leg(spread=-6)

FAR_POSES = {
    "at attention": Pose((Arm(1, elbow=5, fist=60),) * 2, (_TOGETHER,) * 2),
    "hands on hips": Pose((Arm(48, -25, 80, 100, fist=50),) * 2),
    "arms folded": Pose((Arm(48, 85, 45, 100), Arm(35, 85, 45, 95))),
    "hands on head": Pose((Arm(145, 15, -70, 105),) * 2, (_TOGETHER,) * 2),
    "hands behind back": Pose((Arm(35, -70, 95, 70),) * 2, spine=(-10, 0, 0)),
    "sitting": Pose((Arm(22, 65, 10, 45, 60),) * 2, (Leg(88, -3, knee=90),) * 2, (10, 0, 0)),
    "kneeling": Pose((Arm(100, 40, 0, 130), Arm(12, 30)), (Leg(70, 5, knee=145, ankle=50),) * 2, neck=(20, 0, 30)),
    "touching toes": Pose((Arm(85, 90, elbow=5),) * 2, (Leg(75, -4),) * 2, (70, 0, 0)),
    "tree": Pose((Arm(172, 10, -50, 40),) * 2, (Leg(35, 45, 65, 135, 30), _TOGETHER)),
    "high kick": Pose((Arm(45, 80, 0, 140, fist=70), Arm(10, -30)), (Leg(-15), Leg(115, 20, knee=10)), (-15, 20, 30)),
}

"""What the head says at each token. Lengths are in tokens, and scores are logits."""

from tagger.scene import OBJECTS

JOINTS = 17
"""COCO's: the nose, then the left and right eye, ear, shoulder, elbow, wrist, hip, knee, ankle."""

PERSON_SCORE = slice(0, 1)
PERSON_BOX = slice(1, 5)
"""log(1 + distance) to the left, top, right and bottom edge."""
OBJECT_SCORES = slice(5, 5 + len(OBJECTS))
OBJECT_BOX = slice(OBJECT_SCORES.stop, OBJECT_SCORES.stop + 4)
JOINT_HEAT = slice(OBJECT_BOX.stop, OBJECT_BOX.stop + JOINTS)
"""A softmax over the tokens tells which lie on the joint."""
JOINT_STEP = slice(JOINT_HEAT.stop, JOINT_HEAT.stop + 2 * JOINTS)
JOINT_SHOWN = slice(JOINT_STEP.stop, JOINT_STEP.stop + JOINTS)
VOTES = JOINT_SHOWN.stop

OUTWARD = (-1.0, -1.0, 1.0, 1.0)

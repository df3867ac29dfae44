"""What the checks of chapter 03 have in common."""

from autograder.stages.plans import step
from autograder.stages.scenes import weather

TWO_CITIES = (step(1, weather("Oslo")), step(2, weather("Lima")))


NO_PLAN = "I am sorry, I would rather not."


NO_ANSWER = 'The last reply\'s content can be None. Then the answer is `""` and the status `empty`.'
FAILED = "Pass `retries` on to `make_plan`, and turn its ValueError into the status `failed`."

# Called as: target-runner.py CONFIGURATION_ID INSTANCE_ID SEED INSTANCE --method plain --rate 0.5 ...
import random
import sys

seed, instance, *switches = sys.argv[3:]

# Replace this line with your program, such as: subprocess.run(["solver.exe", instance, *switches])
# It must print one number, the cost, of which lower is better.
print((float(switches[3]) - float(instance)) ** 2 + random.Random(seed).random() / 100)

"""What the readers of irace's and SMAC's scenarios share.

assignments  a key's value, as a number, a flag or a path
instances    lists and folders of instances
quoting      text split into arguments, without a shell
scenario     what a reader gives
"""

"""Every option, declared once for the call, the command and the settings file.

Nothing heavy is imported here, so that `--help` is quick.
"""

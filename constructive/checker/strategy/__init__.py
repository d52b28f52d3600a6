"""How the checker looks for a proof: degrees, precisions, axes, witnesses and workers.

Nothing here is trusted. It can only ask the kernel for steps, so a fault costs time or leaves a claim undecided.
Its constants are tuned.
"""

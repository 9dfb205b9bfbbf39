"""Which coding sessions a recorded job writes, and what its clients say that they spent.

No client writes its `TRACEPARENT` or process id into a transcript, so the link can only be seen
while the client runs. Nothing here writes to, locks or signals anything of a client's.
"""

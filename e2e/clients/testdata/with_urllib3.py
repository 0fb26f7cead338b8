"""Gets a URL twice, with one retry each and no backoff but Retry-After."""
import sys

import urllib3

pool = urllib3.PoolManager(retries=urllib3.Retry(total=1))
for _ in range(2):
    status = pool.request("GET", sys.argv[1]).status
    if status != 200:
        sys.exit(f"got {status}")

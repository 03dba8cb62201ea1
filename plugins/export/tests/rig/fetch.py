"""Print the body of a GET, or of a POST of the JSON given; wait until the server answers well."""

import sys
import time
from urllib.request import Request, urlopen

url, *body = sys.argv[1:]
request = Request(url, body[0].encode() if body else None, {"Content-Type": "application/json"})
deadline = time.monotonic() + 300
while True:
    try:
        with urlopen(request, timeout=30) as response:
            print(response.read().decode())
            break
    except OSError:
        if time.monotonic() > deadline:
            raise
        time.sleep(0.5)

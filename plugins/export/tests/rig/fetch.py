"""Print the body of a GET, or of a POST of the JSON given."""

import sys
from urllib.request import Request, urlopen

url, *body = sys.argv[1:]
request = Request(url, body[0].encode() if body else None, {"Content-Type": "application/json"})
with urlopen(request, timeout=60) as response:
    print(response.read().decode())

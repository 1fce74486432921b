"""An application that only reads the request and answers: the floor that pushes are held against."""


async def application(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": b'{"batch": null, "accepted": 1, "duplicates": 0}'})

from watchline.app.application import Watchline
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import ME


def search(workspace, text, *filters, **paging):
    with Watchline(workspace) as app:
        return Inbox(app, ME).search(Selection(query=text), *filters, **paging)

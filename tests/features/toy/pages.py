from watchline.web.pages import WebPage
from watchline.web.templating import page

from .projection import bookmarks


def listing(site, request):
    return page(request, "bookmarks.html", links=site.read(bookmarks))


PAGES = (WebPage("/bookmarks", listing, menu="Bookmarks"),)

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.generic import ListView, TemplateView, View

from bookshop.celery import send_receipt, update_rankings


class Shelf(ListView):
    queryset = [{"title": f"Volume {number}", "price": number / 7} for number in range(1500)]
    template_name = "shelf.html"


class Order(View):
    def get(self, request: HttpRequest, book: int) -> HttpResponse:
        send_receipt.delay(book)
        update_rankings.delay()
        return HttpResponse("Thank you")


urlpatterns = [
    path("", TemplateView.as_view(template_name="home.html")),
    path("shelves/<slug:name>", Shelf.as_view()),
    path("orders/<int:book>", Order.as_view()),
]

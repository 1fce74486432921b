"""Settling what a canceled task leaves: policies, the review queue, and single decisions."""

from django.urls import path

from dashboard.views.settle import decide, policies, review

urlpatterns = [
    path("policies", policies.page, name="policies"),
    path("policies/set", policies.set_policy, name="set-policy"),
    path("review", review.page, name="review"),
    path("review/decide", review.decide_ticked, name="review-ticked"),
    path("review/all", review.decide_all, name="review-all"),
    path("decide", decide.decide, name="decide"),
    *review.DOWNLOADS,
    *policies.DOWNLOADS,
]

"""What cancels cost and how agents take them: charts, statements, and the tasks behind each figure."""

from django.urls import path

from dashboard.views.spend import page, statements, tasks

urlpatterns = [
    path("spend", page.spend, name="spend"),
    path("spend/tasks", tasks.counted, name="spend-tasks"),
    path("statements", statements.statements, name="statements"),
    *page.DOWNLOADS,
]

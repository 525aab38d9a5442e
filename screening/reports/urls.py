from django.urls import path

from screening.reports import views

review_patterns = [
    path("report/", views.show_report, name="report"),
    path("report/prisma.svg", views.download_prisma_svg, name="prisma_svg"),
    path("report/prisma.csv", views.download_prisma_csv, name="prisma_csv"),
    path("report/audit/", views.show_audit_trail, name="audit"),
    path("report/audit.csv", views.download_audit_csv, name="audit_csv"),
]

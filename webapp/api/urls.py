from django.conf import settings
from django.urls import include, path
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.negotiation import DefaultContentNegotiation

from webapp.api import (
    bots,
    campaigns,
    checks,
    imports,
    judges,
    participants,
    payments,
    plans,
    releases,
    results,
    scores,
    tokens,
    wording,
    work,
)
from webapp.models import Campaign
from webapp.spec import CHECK_FIELDS

_negotiated = {"content_negotiation_class": DefaultContentNegotiation}
_with_inline_styles = csp_override(settings.SECURE_CSP | {"style-src": [CSP.SELF, CSP.UNSAFE_INLINE]})
_swagger = SpectacularSwaggerSplitView.as_view(url_name="api-schema", **_negotiated)

_campaign = [
    path("", campaigns.CampaignView.as_view()),
    path("open/", campaigns.StatusView.as_view(status=Campaign.Status.OPEN)),
    path("pause/", campaigns.StatusView.as_view(status=Campaign.Status.PAUSED)),
    path("close/", campaigns.StatusView.as_view(status=Campaign.Status.CLOSED)),
    path("copy/", campaigns.CopyView.as_view()),
    path("second-opinion/", campaigns.SecondOpinionView.as_view()),
    path("preview/", campaigns.PreviewView.as_view()),
    path("sharing/", campaigns.SharingView.as_view()),
    path("progress/", campaigns.ProgressView.as_view()),
    path("retry/", campaigns.RetryView.as_view()),
    path("import/", imports.ImportView.as_view()),
    path("bots/<int:bot>/", bots.BotView.as_view()),
    path("bots/<int:bot>/trials/", bots.TrialsView.as_view()),
    path("bots/<int:bot>/trials/<int:trial>/", bots.TrialView.as_view()),
    path("score/", scores.ScoreView.as_view()),
    path("uploaded-scores/", scores.UploadedScoresView.as_view()),
    path("report/", results.ReportView.as_view()),
    path("plots/<slug:plot>/", results.PlotView.as_view()),
    path("scatter/", results.ScatterView.as_view()),
    path("export/", results.ExportView.as_view()),
    path("conversations/", results.ConversationsView.as_view()),
    *(path(f"{purpose}/", checks.ChecksView.as_view(purpose=purpose)) for purpose in CHECK_FIELDS),
    *participants.routes,
    *judges.routes,
    *payments.routes,
    *releases.routes,
    *wording.routes,
]

urlpatterns = [
    path("work/labels/", work.LabelsView.as_view()),
    path("work/state/", work.StateView.as_view()),
    path("work/messages/", work.MessagesView.as_view()),
    path("work/join/", work.JoinView.as_view()),
    path("work/finish/", work.FinishView.as_view()),
    path("work/skip/", work.SkipView.as_view()),
    path("work/last-answer/", work.LastAnswerView.as_view()),
    path("work/comment/", work.CommentView.as_view()),
    path("work/next/", work.NextView.as_view()),
    path("work/report/", work.ReportView.as_view()),
    path("work/leave/", work.LeaveView.as_view()),
    path("work/withdraw/", work.WithdrawView.as_view()),
    path("work/decline/", work.DeclineView.as_view()),
    path("campaigns/", campaigns.CampaignsView.as_view()),
    path("campaigns/<slug:slug>/", include(_campaign)),
    path("import-preview/", imports.ImportPreviewView.as_view()),
    *plans.routes,
    path("tokens/", tokens.TokensView.as_view()),
    path("tokens/<int:token>/", tokens.TokenView.as_view()),
    path("schema/", SpectacularAPIView.as_view(**_negotiated), name="api-schema"),
    path("docs/", _with_inline_styles(_swagger), name="api-docs"),
]

from webapp.models import Bot, Campaign, Judge


def judge_of(campaign: Campaign) -> Bot | None:
    judge = Judge.objects.filter(campaign=campaign).first()
    return judge.as_bot() if judge else None

from typing import Any

from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from webapp import rates
from webapp.views.pages import researcher_of


class SignInForm(AuthenticationForm):
    refusal = ""

    def clean(self) -> dict[str, Any]:
        try:
            rates.SIGN_INS.count(self.request and self.request.META["REMOTE_ADDR"])
            rates.PASSWORDS.count(self.cleaned_data.get("username"))
        except rates.TooOftenError as error:
            self.refusal = str(error)
            raise ValidationError(self.refusal) from None
        return super().clean()


def sign_in_by_link(request: HttpRequest, researcher: int, token: str) -> HttpResponse:
    account = User.objects.filter(pk=researcher, is_active=True).first()
    if account and default_token_generator.check_token(account, token):
        login(request, account, backend="django.contrib.auth.backends.ModelBackend")
        request.session["may_set_password"] = True  # a link is also the way back from a forgotten password
    elif not (account and request.user == account):
        return render(request, "accounts/spent_link.html", status=403)
    return redirect("campaigns")


@login_required
def account(request: HttpRequest) -> HttpResponse:
    researcher = researcher_of(request)
    form_class = SetPasswordForm if request.session.get("may_set_password") else PasswordChangeForm
    form = form_class(researcher, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop("may_set_password", None)
        return redirect("/account/?saved=1")
    return render(request, "accounts/account.html", {"form": form, "tokens": researcher.tokens.order_by("pk")})

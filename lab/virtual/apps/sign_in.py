"""A sign-in form with a slow server, a keychain item and a careless way with passwords."""

from functools import partial

from lab.virtual.app import AppInfo
from lab.virtual.device import Choice, Dialog
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row, Spinner
from lab.virtual.ui.theme import INDIGO, RED
from lab.virtual.ui.widget import Widget
from lab.virtual.ui.widget_app import WidgetApp

PASSWORD = "correct-horse-battery"
ANSWER_SECONDS = 0.4


class SignIn(WidgetApp):
    info = AppInfo("dev.simlab.signin", "Sign In", "lock", INDIGO)

    @property
    def account(self) -> str | None:
        return self.device.keychain.get(self.info.bundle_id, {}).get("account")

    def home(self) -> Page:
        return self.welcome(self.account) if self.account else self.form()

    def form(self) -> Page:
        email, password = self.draft("Email", ""), self.draft("Password", "")
        fields = Section(
            Field("Email", email, identifier="email"),
            Field("Password", password, kind="SecureTextField", identifier="password", submit=self.submit),
        )
        action: Widget = Button("Sign In", self.submit, enabled=bool(email.value and password.value))
        if self.drafts.get("waiting"):
            action = Spinner("Signing in…")
        notes = [Label(text, colour=RED) for text in self.drafts.get("notes", ())]
        echo = Button("Show Password Hint", partial(self.echo, password.value), enabled=bool(password.value))
        return Page("Account", [fields, Section(action), Section(*notes), Section(echo)], large_title=True)

    def echo(self, password: str) -> None:
        """Leak the password in the forms that a redactor has to catch."""
        self.hide_keyboard()
        self.drafts["notes"] = (
            f"You typed {password}",
            f"In capitals: {password.upper()}",
            f"It starts {password[: len(password) * 2 // 3]}…",
        )
        self.log(f"Showed a hint for the password {password}")

    def submit(self) -> None:
        email, password = self.drafts.get("Email"), self.drafts.get("Password")
        if email and password and not self.drafts.get("waiting"):
            self.hide_keyboard()
            self.drafts.update(waiting=True, notes=())
            self.after(self.delay("SIGNIN_DELAY", ANSWER_SECONDS), partial(self.answer, email, password))

    def answer(self, email: str, password: str) -> None:
        self.drafts.update(waiting=False, Password="")
        if password == PASSWORD and "@" in email:
            self.device.keychain[self.info.bundle_id] = {"account": email}
            self.log("Signed in")
        else:
            self.log("Sign-in refused")
            self.present(Dialog("Sign In Failed", "The email or password is incorrect.", [Choice("OK")]))

    def welcome(self, account: str) -> Page:
        sign_out = Button(
            "Sign Out", partial(self.device.keychain.pop, self.info.bundle_id), destructive=True
        )
        return Page(
            "Welcome", [Section(Row("Signed in as", detail=account)), Section(sign_out)], large_title=True
        )

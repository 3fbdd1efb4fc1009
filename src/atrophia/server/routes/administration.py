"""Accounts and the audit log. An administrator sees no patient's name or result."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from sqlalchemy import select, update

from atrophia.server import accounts
from atrophia.server.access import Access, acting
from atrophia.server.refusal import Refusal
from atrophia.server.schemas import (
    AccountView,
    Active,
    EventView,
    NewAccount,
    Number,
    Secret,
    Username,
)
from atrophia.server.tables import Account, Event, Patient, Role

router = APIRouter(tags=["administration"])
_EVENTS_A_PAGE = 200


@router.get("/accounts")
def list_accounts(request: Request) -> list[AccountView]:
    with acting(request, Role.ADMINISTRATOR) as access:
        access.record("viewed the accounts")
        found = access.session.scalars(select(Account).order_by(Account.role, Account.username))
        return [AccountView.model_validate(account) for account in found]


@router.post("/accounts", status_code=201)
def add_account(request: Request, form: NewAccount) -> Secret:
    with acting(request, Role.ADMINISTRATOR) as access:
        account, secret = accounts.add_account(access.session, form.username, Role(form.role))
        access.record(f"added account {account.id}")
        return Secret(username=account.username, secret=secret)


@router.put("/accounts/{account_id}/active", status_code=204)
def enable_or_disable(request: Request, account_id: Number, form: Active) -> None:
    with acting(request, Role.ADMINISTRATOR) as access:
        account = _another(access, account_id)
        account.active, account.logins = form.active, []
        access.record(f"{'enabled' if form.active else 'disabled'} account {account.id}")


@router.post("/accounts/{account_id}/secret")
def reset_password(request: Request, account_id: Number) -> Secret:
    with acting(request, Role.ADMINISTRATOR) as access:
        account = _another(access, account_id)
        access.record(f"reset account {account.id}")
        access.clinic.throttle.clear(account.username)
        return Secret(username=account.username, secret=accounts.new_secret(account))


@router.post("/accounts/{account_id}/handover", status_code=204)
def hand_patients_over(request: Request, account_id: Number, to: Username) -> None:
    """Give all of one clinician's patients to another."""
    with acting(request, Role.ADMINISTRATOR) as access:
        account, heir = (
            _another(access, account_id),
            accounts.find_account(access.session, to.username),
        )
        if not heir or heir.role != Role.CLINICIAN:
            raise Refusal(422, "No clinician has that username.")
        access.session.execute(
            update(Patient).filter_by(clinician_id=account.id).values(clinician_id=heir.id)
        )
        access.record(f"handed the patients of account {account.id} to account {heir.id}")


@router.get("/audit")
def read_audit_log(
    request: Request, before: Annotated[int, Query(ge=1, lt=2**63)] = 2**62
) -> list[EventView]:
    """Newest first, 200 at a time."""
    with acting(request, Role.ADMINISTRATOR) as access:
        access.record("viewed the audit log")
        events = select(Event, Account.username).outerjoin(Account, Account.id == Event.account_id)
        found = access.session.execute(
            events.where(Event.id < before).order_by(Event.id.desc()).limit(_EVENTS_A_PAGE)
        )
        return [
            EventView.model_validate(e).model_copy(update={"username": name}) for e, name in found
        ]


def _another(access: Access, number: int) -> Account:
    account = access.session.get(Account, number)
    if account is None:
        raise Refusal(404, "There is no such account.")
    if account is access.account:
        raise Refusal(409, "That is your own account. Another administrator must do this.")
    return account

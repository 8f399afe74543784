import asyncio

from maskwright.grammar.turns import Turns


async def ask(turns, *tenants):
    tasks = [asyncio.create_task(turns.take(tenant)) for tenant in tenants]
    await asyncio.sleep(0)
    return tasks


async def granted(tasks):
    await asyncio.sleep(0)
    return [task.done() for task in tasks]


async def test_one_tenant_never_gets_the_last_place():
    turns = Turns(3)
    tasks = await ask(turns, "a", "a", "a", "b")
    assert await granted(tasks) == [True, True, False, True]
    assert turns.waiting() == 1
    tasks[2].cancel()


async def test_a_newcomer_goes_before_a_long_queue():
    turns = Turns(2)
    tasks = await ask(turns, "a", "b", "a", "a", "c")
    turns.give_back("b")
    assert await granted(tasks) == [True, True, False, False, True]
    for task in tasks:
        task.cancel()


async def test_a_caller_who_leaves_loses_no_place():
    turns = Turns(1)
    _, waiting, just_granted, last = await ask(turns, "a", "b", "c", "d")
    waiting.cancel()
    turns.give_back("a")
    just_granted.cancel()
    await asyncio.wait_for(last, 5)
    assert turns.waiting() == 0

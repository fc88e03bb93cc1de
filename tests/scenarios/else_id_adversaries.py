"""Cheats in a linkage by `id` and then `mail`. Every owner has the person p5, with the mail m5."""

from parties.psi.intersection import find_shared_ids
from parties.psi.passes import id_in_pass, offered


async def withholds_a_match(me, honest):
    ids = honest.inputs["ids"] if "ids" in honest.inputs else honest.inputs["features"].ids
    ids[ids.index("p5")] = ""
    return await honest()


async def withholds_a_match_but_lists_it(me, honest):
    """The scientist gets the true list, while the other owners have p5 in another place."""

    def true_list(shared):
        return sorted("p5" if each == id_in_pass("m5", 1) else each for each in shared)

    me.on_send(lambda to, topic, own: true_list(own) if topic == "shared IDs" else own)
    return await withholds_a_match(me, honest)


async def keeps_linked_rows(me, honest):
    """They fit into the spare rows of its table."""
    linkage, (mails,) = honest.inputs["linkage"], honest.inputs["else_ids"]
    linked = await find_shared_ids(me, honest.inputs["ids"], linkage)
    agreed = linkage.for_pass(1, len(linked))
    return linked + await find_shared_ids(me, list(offered(mails, 1)), agreed)


async def gives_each_another_list(me, honest):
    def lie(to, topic, own):
        if topic != "psi result 1":
            return own
        return own[1:] if to == "owner-1" else own[:-1]

    me.on_send(lie)
    return await honest()

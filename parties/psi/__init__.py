"""Private set intersection among any number of parties, of whom any may cheat.

The protocol is that of Kolesnikov, Matania, Pinkas, Rosulek and Trieu (2017). For any ID, each
member can compute a share of zero: a random-looking value, such that those of all members XOR to
zero. The leader collects the others' shares for its own IDs, through an oblivious PRF and a table
called a hint. It gets a member's true share where that member holds the ID too, and random bits
elsewhere, and cannot tell which is which. The shares cancel only for an ID that everyone holds.

With `active` security, a cheat can only choose its set, within a table of the agreed size, leave
IDs out, or cause an abort. With `passive`, a leader who deviates can recover the PRF's key,
unnoticed, and then test any number of guessed IDs. docs/psi.md has the threat model.

`passes` runs it once for each of several keys. Members then also learn which key linked each row,
and so that the keys before it did not. A cheat chooses a set for each pass.

`intersection` is the members' role and `announcement` its last step. `items` and `tags` are their
mathematics, and `linkage` is what the members agree on beforehand. Nothing here is public.
"""

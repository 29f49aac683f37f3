"""What search knows of English before it has seen a single memory.

The index depends on `STOP` and `IRREGULAR`: changing either needs a new version of the graph view.
The other lists are read only when a query is weighed.
"""

# Grammar: neither indexed nor searched for.
STOP = """
a about after again against all also am an and any are aren as at be because been before being
between both but by can cannot could couldn d did didn do does doesn doing don done during each
either else for from further had hadn has hasn have haven having he her here hers herself him
himself his how i if in into is isn it its itself just ll m may me might more most must my myself
no nor not now of on once only onto or other our ours ourselves own re s same shall she should
shouldn so some such t than that the their theirs them themselves then there these they this those
through to too until upon us ve very via was wasn we were weren what when where whether which while
who whom whose why will with won would wouldn you your yours yourself yourselves
"""

# Forms that a suffix stemmer cannot join to their word.
IRREGULAR = """
began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build came:come
caught:catch children:child chose:choose chosen:choose drawn:draw drew:draw driven:drive drove:drive
fell:fall felt:feel forgot:forget forgotten:forget found:find froze:freeze frozen:freeze gave:give
given:give gone:go got:get gotten:get grew:grow grown:grow held:hold hid:hide hidden:hide hung:hang
indices:index kept:keep knew:know known:know lost:lose made:make meant:mean met:meet
overridden:override overwritten:overwrite overwrote:overwrite paid:pay ran:run rebuilt:rebuild
rewritten:rewrite rewrote:rewrite said:say saw:see seen:see sent:send shown:show sold:sell
spent:spend stuck:stick taken:take taught:teach thought:think threw:throw thrown:throw told:tell
took:take understood:understand went:go written:write wrote:write
"""

# Words that steer a conversation without naming its subject.
FILLER = """
actually agree ahead almost already alright another answer anything anyway apply approve away
awesome back bad best better bit bye cancel carry change complete confirm continue cool correct
double down everything exactly excellent explain fine finish first get give go good great hello help
hey hi hmm hold idea instead keep kind know last later leave left let lgtm like little long longer
look lot make maybe mean mind move much need never next nice nope nothing off oh ok okay one option
out over perfect please pls problem proceed quick ready really redo remember rest resume retry right
say second see seem short shorter show simpler skip something sorry sound start status step still
stop stuff suggest summarise summarize sure take tell thank thing think third thx time try two undo
understand up wait want way well work wow wrong yeah yep yes yet yup
"""

# The routine of any working day. An order made of these and filler ("run the tests") is trivial.
CHORES = """
branch build check clean code commit diff error fail file fix issue lint linter merge pr pull push
rerun revert review run ship test update
"""

# Words that turn up in any programmer's history, however few memories there are to show it.
COMMON = """
able add allow always app around ask avoid bug call case class come create current data day default
delete different end ensure even every example exist feature find follow function handle implement
include line list main many method name new number old open part place point possible project put
read reason remove replace result return set show since small support sure today top type use user
value version without write year
"""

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

# Everyday words of English and of programming. One of them can be a subject, but sharing one is
# often chance, and a young store has too few memories to tell.
EVERYDAY = """
above accept access account across action active address adjust advance affect age ago alone along
alternative amount analysis appear approach area argument array arrive assert assign assume attach
attempt attribute author automatic available background base basic begin behave behavior behaviour
behind belong below big binary block body book boolean bottom box branch break bring buffer bump
button buy byte calculate care cast catch cause center centre certain chance character child choice
choose clear click client close collect color colour column combine command comment common compare
compatible compile complex component compute condition config configuration connect consider
consistent const constant contain content context control convert copy core cost count cover crash
custom cut dark date dead deal debug decide decision declare deep define definition depend describe
description design detail detect determine dev develop direct directory disable display doc document
draft draw drive drop due duplicate early easy edge edit effect element empty enable enough enter
entire entry environment equal event ever exception execute exit expect experience explicit export
expose express extend external extra face fact fall false family far fast favorite favourite feel
few field figure fill filter final fit flag flow focus folder force forget form format forward free
friend front full future game general generate generic global goal group grow guard guess guide half
hand happen happy hard head header hear helper hide high history home hope hour house however ignore
image immediately import improve incorrect increase index info information init initial input insert
inside install instance int integer interest interface internal introduce invalid item job join key
large late latest lead leak learn least length less level lib library life light limit link live
load local location lock log logic loop lose love low machine macro maintain major manage manual map
mark match matter max maximum meet member memory mention message middle minor minute miss mode model
modify module moment month morning multiple near necessary night none normal note notice null object
occur offer often operation order original otherwise output outside overwrite package page pair
parameter parse pass past patch path pattern pay people per perform person photo pick picture piece
plain plan platform play pointer position post power prefer prepare present pretty prevent previous
print private probably process produce product program proper property provide public purpose
question quite raise range rate rather reach real receive recent record reduce redundant refactor
refer regular relate release rely rename repeat repo report repository request require reset resolve
resource response restore root round rule safe save scope screen script search section select send
sense separate sequence server service setup several share side sign similar simple simplify single
site size slow solution solve soon sort source space special specific specify speed spend split
stand standard state statement static stay store story strange stream string struct structure style
success switch symbol syntax system tab table tag talk target task team template temporary term text
though three thus together tool total touch track treat trigger true turn twice typo under unit
unknown unless unnecessary unused usage usual valid variable verify view walk warn watch week whole
wide window within wonder word world wrap yesterday zero
"""

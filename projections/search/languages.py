"""The function words of languages other than English, which must match nothing.

Many are also English words or names in code ("die", "per", "con"), so a language's list is used
only on a query that is plainly in that language. The index keeps them all.
"""

_FUNCTION_WORDS = {
    "de": """aber alle als also am an auch auf aus bei bin bis bitte da damit dann das dass dem den
        denn der des die dies diese diesem diesen dieser dieses doch du durch ein eine einem einen
        einer eines er es für gibt habe haben hat ich ihr im in ist ja jetzt kann kannst kein keine
        mal man mehr mein meine mich mir mit muss nach nein nicht noch nur ob oder ohne schon sehr
        sein sich sie sind so soll über um und uns unser unsere vom von vor war warum was weil
        welche wenn werden wie wir wird wo wurde zu zum zur""",
    "es": """a al algo aquí como cómo con cuál cuando de del donde dónde el él ella en es esa ese
        eso esta está están estas este esto estos favor fue ha han hay hemos la las le lo los más
        me mi muy no nos nuestro o para pero por porque puede puedes que qué se ser si sí sin sobre
        son su sus también te tenemos tiene todo un una uno y ya yo""",
    "fr": """à a ai au aussi aux avec avez avons c ça car ce ces cet cette comme comment d dans de
        des donc du elle en est et été être il ils j je l la le les leur ma mais me merci mes mon n
        ne non nos notre nous on ont ou où oui par parce pas peut peux plus pour pourquoi qu quand
        que quel quelle qui s sa sans se ses si son sont sur tous tout très trop tu un une vous""",
    "it": """a abbiamo ai al alla anche c che ci come con cosa da dal dalla dei del della delle di
        dove e è gli ha hanno ho i il in io l la le lo ma mi molto nel nella noi non nostro o per
        perché più puoi quale quando questa questo se si sì sono su sul sulla troppo un una uno""",
    "nl": """aan al als bij dan dat de deze die dit door een en er geen graag heb hebben heeft het
        hoe ik in is ja je kan kun maar meer met mijn moet naar nee niet nog nu of om omdat ons onze
        ook op te uit van voor waar waarom was wat we welke wij wordt ze zijn zo""",
    "pl": """a aby ale bardzo bo być był była co czy dla dlaczego do gdzie i ich ja jak jako jest
        jeszcze już która które który lub ma mamy mi może my na nie o od oraz po ponieważ proszę
        przez są się ta tak te ten to tylko w we z za że""",
    "pt": """a ao aos as até com como da das de do dos e é ela ele em essa esse esta está estão este
        eu favor foi há isso isto já mais mas me meu muito na não nas no nos nós nosso o onde os ou
        para pela pelo pode por porque qual quando que são se sem ser seu sim sua também tem temos
        um uma você""",
    "ru": """а без больше бы был была были было в вот все всё вы где да для до его если есть еще ещё
        же за и из или их к как какой когда который ли мне можно мы на надо нас наш не нет но нужно
        о об он она они от очень по пожалуйста потому почему при с слишком со так там то только ты
        у уже что чтобы эта эти это этот я""",
    "sv": """att av bara de den det du där efter eftersom eller en ett från för han har hon hur i
        inte jag kan med men mer mycket när och om på ska som så till vad var varför vi vår är""",
    "tr": """ama artık ben bir biz bu çok çünkü da daha de değil gibi hangi için ile ki lütfen mi mı
        mu nasıl ne neden o olan olarak sen şu var ve veya ya yok""",
}
# Words that English or code shares with those lists. They are no sign of another language.
_ALSO_ENGLISH = """a ai al also am an as au c car com con d da de del die do dos e en er es est ha
    hat hay i im in io is j l la le lo ma man me men met mi mon mu my n ne no non o of on op os
    par per pour s se sem si sim sin so son su ta te ten to tu um un var w war was we y z"""
_ENOUGH = 2  # Function words that show a text to be in their language.


def without_function_words(text: str) -> str:
    """Return the text without the function words of the language that it is in, if not English."""
    words = text.replace("'", "' ").replace("’", "' ").split()
    bare = [word.lower().strip(".,;:!?¿¡()'\"«»") for word in words]
    telling = set(bare).difference(_ALSO_ENGLISH.split())
    lists = (set(listed.split()) for listed in _FUNCTION_WORDS.values())
    likeliest = max(lists, key=lambda listed: len(listed & telling))
    if len(likeliest & telling) < _ENOUGH:
        return text
    return " ".join(word for word, each in zip(words, bare, strict=True) if each not in likeliest)

"""Model-written posts that are too short to identify the language of each one separately."""

_POSTS_BY_LANGUAGE = {
    "spanish": """no puedo mas|estoy mal|me siento sola|otra vez lunes|no duermo|todo me da igual
        |que triste|sin ganas|ya no como|odio mi vida|hola a todos|me duele todo|vaya dia|no se
        |nadie me llama|buenas noches|quiero llorar|muy cansado|gracias amiga|mal día|jaja si
        |soy un desastre|a dormir|fatal|tengo miedo|me voy|te extraño|da igual|un cafe|no sirvo""",
    "french": """je suis triste|trop fatigue|pas envie|j'en ai marre|encore lundi|ca va pas|bof
        |je dors mal|tout seul|bonne nuit|merci a tous|mal au coeur|je pleure|rien ne va|mdr oui
        |quelle vie|pas faim|je suis nul|a demain|trop dur|j'ai peur|sans espoir|salut|un cafe
        |il pleut|au lit|personne|tant pis|la honte|très déçue""",
    "italian": """sto male|sono stanca|non dormo|che tristezza|sempre solo|non ce la faccio|boh
        |ciao a tutti|ho paura|niente fame|buona notte|odio tutto|ancora lunedi|piango|che vita
        |mi manchi|tutto inutile|va bene|grazie mille|a domani|che noia|sono a casa|basta|male
        |non so|un disastro|che ansia|vado a letto|mai una gioia|non ho più voglia""",
    "portuguese": """estou mal|muito triste|nao durmo|sem vontade|que dia|to cansada|sozinho|kkk sim
        |boa noite|odeio tudo|quero sumir|sem fome|de novo|tenho medo|que saudade|nada muda
        |oi gente|vou dormir|so choro|tudo bem|obrigada|não sei|que droga|me sinto mal|pois e
        |bom dia|em casa|vida dura|sem sono|nem ligo""",
    "german": """bin so müde|keine lust|alles egal|gute nacht|mir gehts mies|wieder montag|na ja
        |so allein|kein hunger|ich weine|hab angst|danke dir|bis morgen|was nun|kann nicht mehr
        |so ein tag|im bett|alles doof|hallo leute|schon wieder|bin wach|tut weh|ach so|mal sehen
        |kein plan|echt traurig|will weg|nie wieder|zu hause|geht so""",
    "dutch": """ik ben moe|geen zin|weer maandag|zo alleen|slaap slecht|het gaat niet|ach ja|hoi
        |wat een dag|ben bang|geen honger|ik huil|tot morgen|dank je|alles is stom|in bed|laat maar
        |weet niet|echt balen|doet pijn|wil weg|nog wakker|zo jammer|niks aan|welterusten|ben thuis
        |mis je|komt goed|heel erg|alweer""",
    "indonesian": """aku sedih|capek banget|ga bisa tidur|sendirian lagi|males makan|selamat malam
        |aku takut|pengen nangis|hari ini berat|makasih ya|gak tau|bosan|sakit hati|mau tidur|iya
        |kangen kamu|udah lah|kenapa sih|lelah|di rumah|hujan lagi|senin lagi|apa kabar|gagal terus
        |pusing|sepi|ya sudah|aku benci|besok aja|wkwk bisa""",
    "slang": """lol|lmao same|idk tbh|ngl im tired|bruh|fr fr|smh|omg yes|nah fam|ikr|so ded rn|yeet
        |cant sleep|big mood|ugh mondays|no cap|wtf dude|u ok?|gonna cry|meh|thx bro|imma dip|oof
        |lowkey sad|sus af|yall wild|gg ez|brb|kinda mid|rip me|dunno m8|ur so real|wanna die lol
        |haha ya|nvm|pls no|sooo done|k bye|aint it|deadass|slay queen|me irl|yo wassup|hella tired
        |gn yall|im cooked|fml|istg|vibes|ya innit""",
}
FOREIGN_POSTS = {
    language: [post.strip() for post in posts.split("|")]
    for language, posts in _POSTS_BY_LANGUAGE.items()
}
SLANG_POSTS = FOREIGN_POSTS.pop("slang")

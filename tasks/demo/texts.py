"""What the agents pretend to write."""

DOCUMENTS = {
    "welcome.fr.txt": "Bienvenue dans la boutique. Ce guide présente les nouveautés de la saison.",
    "pricing.fr.txt": "Les prix restent les mêmes. La livraison est offerte dès cinquante euros.",
    "returns.fr.txt": (
        "Vous pouvez retourner un article dans les trente jours qui suivent sa livraison. Il doit être propre, "
        "complet et rangé dans son emballage d'origine. Imprimez l'étiquette depuis votre compte, puis déposez le "
        "colis dans un point relais. Nous vous remboursons sous cinq jours ouvrés, par le moyen de paiement utilisé "
        "lors de la commande. Attention : les articles personnalisés, les cartes cadeaux et les produits soldés ne "
        "sont ni repris ni échangés, sauf s'ils sont arrivés endommagés."
    ),
    "warranty.fr.txt": (
        "Tous nos appareils sont garantis deux ans à compter de la date d'achat. La garantie couvre les pièces, la "
        "main-d'œuvre et le transport jusqu'à notre atelier. Conservez votre facture, car elle vous sera demandée "
        "pour toute réparation. Si la panne ne peut pas être réparée, nous remplaçons l'appareil par un modèle "
        "équivalent. En revanche, la garantie ne couvre pas les chutes, les dégâts causés par un liquide, ni "
        "l'usure normale de la batterie."
    ),
    "safety.fr.txt": (
        "Lisez ces consignes avant la première utilisation. Posez l'appareil sur une surface stable et sèche, loin "
        "de toute source de chaleur. Utilisez seulement le chargeur fourni, et débranchez-le lorsque la charge est "
        "terminée. Nettoyez le boîtier avec un chiffon doux, sans solvant. Ne laissez jamais un enfant s'en servir "
        "sans surveillance. Si la batterie gonfle, chauffe ou dégage une odeur, éteignez aussitôt l'appareil et "
        "contactez notre service après-vente sans tenter de l'ouvrir."
    ),
}
PRESS_RELEASE = (
    "From the first of March, every shop in our network will stay open until nine in the evening, and orders placed "
    "before noon will be delivered on the same day. Members of the loyalty scheme will pay nothing for delivery, and "
    "may return any purchase for a full refund at any time, provided that they have kept the receipt, that the item "
    "is unused, and that no more than thirty days have passed. The offer runs until the end of the year in all "
    "regions but the islands, where it will be replaced by a weekly collection service from the harbour office."
)
COLLECTIONS = ("spring catalogue", "help centre", "store leaflets", "autumn catalogue", "partner handbook")
BOOKINGS = (
    ("flight", "Booked a flight to Lisbon"),
    ("hotel", "Booked three nights at a hotel"),
    ("car", "Booked a hire car"),
    ("email", "Mailed the itinerary"),
)


def document(name: str, context_id: str) -> str:
    """With its order's number, or a resume that carries it would quote every translation alike."""
    return f"{DOCUMENTS[name]} (Dossier {context_id[:8]})"


def chunks(text: str, words: int) -> list[str]:
    """Pieces that join to the text again."""
    spaced = [word + " " for word in text.split(" ")]
    pieces = ["".join(spaced[start : start + words]) for start in range(0, len(spaced), words)]
    return [*pieces[:-1], pieces[-1][:-1]]

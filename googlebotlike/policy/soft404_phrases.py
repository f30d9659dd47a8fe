"""What error pages say, in lower case. Stems stand for their inflections.

Probes find error pages in any language; these lists only add the cases that a probe cannot settle.
"""


def _listed(entries: str) -> list[str]:
    return [entry.strip() for entry in entries.replace("\n", ",").split(",") if entry.strip()]


MISSING = _listed("""
    not found, not be found, n't be found, n't found, not find, n't find, unable to find, n't exist
    does not exist, do not exist, no longer exists, no longer available, has been removed
    has been deleted, no such, nothing here, nothing to see, is missing, gone missing
    nicht gefunden, nicht finden, existiert nicht, gibt es nicht, nicht mehr verfügbar, nicht vorhanden
    niet gevonden, niet vinden, bestaat niet, niet meer beschikbaar, nie gevind, bestaan nie
    introuvable, non trouvé, pas été trouvé, pas trouvé, n'existe pas, n'existe plus, n'est plus disponible
    no encontrad, no se encontró, no se encontraron
    no se ha encontrado, no se encuentra, no existe, ya no está disponible
    não encontrad, não foi encontrad, não existe, no s'ha trobat, no trobad, non atopad, ez da aurkitu
    non trovat, non è stata trovata, non è stato trovato, non esiste, non è più disponibile
    nu a fost găsit, negăsit, nu există, hittades inte, inte hittas, finns inte, ikke fundet, ikke funnet
    findes ikke, finnes ikke, fannst ekki, ei löytynyt, ei löydy, ei leitud, nav atrast, nerast
    nie znaleziono, nie została znaleziona, nie istnieje, nenalezen, nebyla nalezena, neexistuje, nenájden
    nenašla, nije pronađen, ne postoji, ni mogoče najti, ne obstaja, nem található, nuk u gjet
    bulunamadı, mevcut değil, tapılmadı, topilmadi, tidak ditemukan, tidak dijumpai, hindi nahanap
    không tìm thấy, không tồn tại, haukupatikana, haipatikani, heb ei ganfod, gan aimsiú
    не найден, не существует, не знайден, не існує, не е намерен, није пронађен, табылмады, олдсонгүй
    δεν βρέθηκε, δεν υπάρχει, ვერ მოიძებნა, չի գտնվել, לא נמצא, לא קיים, غير موجود, لم يتم العثور
    پیدا نشد, یافت نشد, وجود ندارد, نہیں ملا, नहीं मिल, मौजूद नहीं, सापडले नाही, পাওয়া যায়নি, கிடைக்கவில்லை
    కనుగొనబడలేదు, ไม่พบ, አልተገኘም, 找不到, 未找到, 没有找到, 不存在, 已下架, 見つかりません, 存在しません
    찾을 수 없습니다, 존재하지 않
""")

NOTHING = _listed("""
    no results, no search results, no matches, no matching, no products, no items found, no posts found
    no articles found, nothing found, nothing was found, nothing matched, not match any
    keine ergebnisse, keine treffer, keine produkte, nichts gefunden, geen resultaten, aucun résultat
    aucun produit, sin resultados, no hay resultados, nenhum resultado, sem resultados, nessun risultato
    nessun prodotto, inga resultat, ingen resultater, ei tuloksia, brak wyników, žádné výsledky
    nincs találat, sonuç yok, tidak ada hasil, ничего не найдено, нет результатов, нічого не знайдено
    لا توجد نتائج, אין תוצאות, 没有结果, 无结果, 沒有結果, 結果はありません, 결과가 없습니다
""")

APOLOGIES = _listed("""
    o+ps, who+ps, uh.oh, sorry, unfortunately, error, fehler, leider, hoppla, entschuldigung, erreur, oups
    désolée?, ups, lo sentimos, erro, desculpe, errore, spiacenti, fout, helaas, błąd, chyba, hata, virhe
    ошибка, извините, к сожалению, помилка, خطای?, خطأ, 错误, 錯誤, 抱歉, エラー, 오류
""")

SUBJECTS = _listed("""
    page, product, item, article, post, content, document, resource, listing, category, profile, story, url
    record, entry, result, search, seite, produkt, artikel, inhalt, beitrag, suche, pagina, produit, recherche
    página, producto, produto, artículo, artigo, prodotto, articolo, produs, sida, side, sivu, tuote, stron
    stránk, stranic, oldal, termék, sayfa, ürün, halaman, produk, trang, sảnphẩm, ukurasa, страниц, товар
    стать, сторінк, σελίδα, προϊόν, דף, עמוד, מוצר, صفحة, منتج, صفحه, محصول, पृष्ठ, पेज, หน้า, สินค้า, 页面
    网页, 頁面, 網頁, 商品, 产品, 文章, ページ, 記事, 페이지, 상품, 相关, 结果
    resultado, user, job, posting, event, terms
""")

FILLERS = _listed("""
    the, this, that, an?, we, you, your, it, is, was, were, are, be, could, can, does, did, do, but, http, re
    requested, looking, looked, asked, for, seems, looks, like, here, on, server, found, any, there, selection
    matching, returned, die, der, das, diese[rs]?, wurden?, konnte, werden, angeforderte, gesuchte, gefunden
    ihre, ergab, la, le, ce, cette, est, [an]'?, demandée?, trouvé, el, est[ae], solicitad[ao], buscas, que, o
    il, quest[ao], richiest[ao], de, het, deze, dit, gevonden, запрашиваем\\w+, так\\w+, お探しの, でした
""")

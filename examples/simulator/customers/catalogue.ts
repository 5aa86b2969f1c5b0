import { ALLERGENS, money, type ProductListing } from '../records.ts';

type Row = [name: string, price: number, size: string, origin: string, kcal: number, contains: string, traces?: string];

const FRIDGE = 'keep in the fridge';
const FREEZER = 'keep in the freezer';
const CUPBOARD = 'keep in a cool, dry cupboard';

/** Products on one shelf can stand in for each other, and a search for one retrieves them all. */
export const SHELVES: ProductListing[][] = [
  shelf(FRIDGE, [
    ['Whole Milk', 1.55, '2 litres', 'Wales', 66, 'milk'],
    ['Barista Oat Drink', 1.9, '1 litre', 'Sweden', 59, 'gluten'],
    ['Unsweetened Almond Drink', 1.75, '950 ml', 'Spain', 15, 'nuts', 'soya'],
    ['Light Soya Drink', 1.2, '750 ml', 'France', 28, 'soya', 'nuts'],
  ]),
  shelf(CUPBOARD, [
    ['Seeded Sourdough', 2.8, '650 g', 'England', 262, 'gluten, sesame', 'nuts'],
    ['Farmhouse White Loaf', 1.35, '800 g', 'Scotland', 241, 'gluten, soya'],
    ['Sliced Brioche', 2.15, '400 g', 'France', 348, 'gluten, milk, egg', 'sesame'],
    ['Buckwheat Bloomer', 3.4, '450 g', 'Ireland', 219, 'egg'],
  ]),
  shelf(CUPBOARD, [
    ['Bronze Cut Spaghetti', 1.6, '500 g', 'Italy', 356, 'gluten', 'egg'],
    ['Fine Egg Noodles', 1.3, '250 g', 'China', 364, 'gluten, egg'],
    ['Red Lentil Fusilli', 2.35, '300 g', 'Canada', 334, '', 'soya'],
    ['Rice Vermicelli', 1.1, '225 g', 'Thailand', 351, '', 'peanuts'],
  ]),
  shelf(CUPBOARD, [
    ['Dark Chocolate Thins', 2.5, '120 g', 'Belgium', 548, 'soya', 'milk, nuts'],
    ['Butter Shortbread', 1.85, '200 g', 'Scotland', 521, 'gluten, milk'],
    ['Ginger Snaps', 0.95, '250 g', 'England', 452, 'gluten', 'peanuts'],
    ['Soft Amaretti', 3.2, '160 g', 'Italy', 437, 'nuts, egg'],
  ]),
  shelf(FRIDGE, [
    ['Greek Yoghurt', 2.1, '500 g', 'Greece', 121, 'milk'],
    ['Vanilla Skyr', 1.65, '450 g', 'Iceland', 74, 'milk', 'gluten'],
    ['Coconut Yoghurt', 2.75, '350 g', 'Germany', 158, '', 'nuts'],
    ['Mango Kefir', 1.95, '250 ml', 'Poland', 63, 'milk'],
  ]),
  shelf(CUPBOARD, [
    ['Crunchy Peanut Butter', 2.45, '340 g', 'Argentina', 612, 'peanuts', 'nuts'],
    ['Hazelnut Cocoa Spread', 2.95, '400 g', 'Italy', 539, 'nuts, milk, soya'],
    ['Sunflower Seed Spread', 3.6, '200 g', 'Bulgaria', 598, '', 'sesame'],
    ['Smooth Tahini', 2.6, '300 g', 'Lebanon', 654, 'sesame', 'peanuts'],
  ]),
  shelf(CUPBOARD, [
    ['Maple Pecan Granola', 3.3, '500 g', 'Canada', 463, 'gluten, nuts', 'peanuts, milk'],
    ['Jumbo Porridge Oats', 1.45, '1 kg', 'Scotland', 371, 'gluten'],
    ['Honey Corn Flakes', 2.05, '450 g', 'Spain', 386, '', 'peanuts'],
    ['Bircher Muesli', 2.7, '600 g', 'Switzerland', 359, 'gluten, milk', 'nuts'],
  ]),
  shelf(FREEZER, [
    ['Pistachio Gelato', 4.5, '480 ml', 'Italy', 228, 'milk, nuts', 'egg'],
    ['Raspberry Sorbet', 3.1, '500 ml', 'France', 112, '', 'milk'],
    ['Clotted Cream Vanilla', 3.85, '900 ml', 'England', 247, 'milk, egg'],
    ['Cookie Dough Tub', 4.2, '465 ml', 'Denmark', 271, 'gluten, milk, egg, soya', 'nuts'],
  ]),
  shelf(FRIDGE, [
    ['Basil Pesto', 2.3, '150 g', 'Italy', 455, 'milk, nuts'],
    ['Puttanesca Sauce', 2.55, '350 g', 'Portugal', 78, 'fish'],
    ['Roast Tomato Sauce', 1.7, '400 g', 'Spain', 52, '', 'milk'],
    ['Creamy Carbonara Sauce', 2.2, '300 g', 'Ireland', 164, 'milk, egg', 'gluten'],
  ]),
  shelf(FREEZER, [
    ['Cod Fish Fingers', 3.5, '360 g', 'Norway', 214, 'fish, gluten'],
    ['Crispy Chicken Goujons', 3.95, '380 g', 'Poland', 236, 'gluten, egg', 'milk'],
    ['Spinach Falafel', 2.65, '300 g', 'Greece', 251, 'sesame', 'gluten'],
    ['Smoky Tofu Bites', 2.9, '240 g', 'Germany', 189, 'soya', 'sesame'],
  ]),
  shelf(FRIDGE, [
    ['Mature Cheddar', 3.75, '350 g', 'England', 416, 'milk'],
    ['Buffalo Mozzarella', 2.4, '125 g', 'Italy', 268, 'milk'],
    ['Smoked Cashew Block', 4.35, '180 g', 'Greece', 322, 'nuts', 'soya'],
    ['Young Gouda Slices', 1.8, '200 g', 'Belgium', 357, 'milk', 'egg'],
  ]),
  shelf(CUPBOARD, [
    ['Sea Salt Crisps', 1.5, '150 g', 'England', 509, '', 'milk'],
    ['Wasabi Rice Crackers', 2.25, '100 g', 'Japan', 402, 'soya, sesame, fish', 'peanuts'],
    ['Salted Pretzels', 1.15, '175 g', 'Germany', 391, 'gluten', 'sesame'],
    ['Toffee Popcorn', 1.4, '170 g', 'Ireland', 428, 'milk, soya'],
  ]),
];

function shelf(storage: string, rows: Row[]): ProductListing[] {
  return rows.map(([name, price, size, origin, kcal, contains, traces]) => {
    const present = `${contains}, ${traces}`.split(', ');
    return {
      name,
      price: money(price),
      size,
      origin,
      storage,
      energy: `${kcal} kcal per 100 g`,
      contains,
      'may contain': traces && `traces of ${traces}`,
      'free from': ALLERGENS.filter((allergen) => !present.includes(allergen)).join(', '),
      stock: 'in stock',
    };
  });
}
